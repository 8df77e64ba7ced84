"""The thresholds and weights that were tuned, each with what it was chosen on.

A cosine here is rescaled, so that 0 is what the embedding model gives unrelated texts.
Fitted weights are in the JSON files beside this one.
"""

# --- Cases. Chosen on the development splits of Banking77, CLINC150 and GeoQuery.
# The share of word overlap in the similarity of two questions.
WORD_SHARE = 0.25
# How fast a neighbour's say falls with its distance.
KERNEL_SHARPNESS = 2.0
# How fast two answers stop agreeing as they differ.
AGREEMENT_SHARPNESS = 1.5
# The share of the answers' shapes in that agreement.
SHAPE_SHARE = 0.3
# What the nearest case adds to an answer's score.
SIMILARITY_WEIGHT = 0.15
# What the answer's own likeness to the query adds.
ON_TOPIC_WEIGHT = 0.08
# The similarity under which distance counts against confidence.
FAR_CASE = 0.4
# The cosine to a good case that puts a message on a bank's subject: `benchmarks.faq.prompts`.
ON_SUBJECT = 0.25
# Sizes of a bank, and what each adds to that, since one of many cases is near by chance.
BY_CHANCE = ((20, 1000), (-0.05, 0.11))

# --- Confidence. Chosen on the development splits of the FAQ banks and the look-alike questions.
# The cosine to its own question from which an answer counts in full as evidence.
TELLING_ANSWER = 0.35
# A bank is dense if a case shares its answer with this many cases on average, itself included.
DENSE_BANK = 4
# What an answer's score loses for the logarithm of its cases, in an uneven bank.
CROWDING = 0.16
# The share of answers with fewer cases than `DENSE_BANK`, over which a bank comes to be uneven.
UNEVEN_BANK = (0.05, 0.3)
# How many ratings a view has at its first fit.
FIRST_FIT = 30
# The share of a bank's cases with a reworded twin, over which an FAQ becomes a log of replies.
REWORDED_BANK = (0.3, 0.45)
# How much nearer a query is to a failure than to a success where the failure counts in full.
BORDER = 0.1
# How many answers a bank is taken to lack.
UNKNOWN_ANSWERS = 10
# The least confidence for a question that was asked before in the same words.
REPEAT = 0.95
# The likeness from which a reply follows a stored answer: `benchmarks.following --split dev`.
FOLLOWING = 0.5
# What a reply in another language loses of its cosine. Chosen on a third of that benchmark.
TRANSLATION_DOUBT = 0.1
# The weight of a rehearsed answer's margin: `python -m benchmarks.rehearsal.phrasings --split dev`.
REHEARSED_MARGIN = 3.0
# How firmly rated exchanges are drawn to the earlier fit: its bias, its scale, and each weight.
TRAFFIC_PULLS = (0.5, 8.0, 3.0)

# --- A team. Chosen with `python -m benchmarks.team --split dev`.
# How many of other users' votes join a query's neighbours, and what each is worth beside a case.
POOLED_NEIGHBOURS = 48
POOLED_WEIGHT = 0.25
# A shared case counts as this many good votes on its own question.
VOUCHED_VOTES = 4
# The confidence under which votes never take a staff answer on its own question.
STAFF_FLOOR = 0.5
# The mean cosine from which questions are one item in the queue, or one topic. It was chosen on
# Banking77's training questions; `python -m benchmarks.dashboard --split dev` measures it.
ONE_REVIEW = 0.58

# --- A frozen model's prior. Chosen on thumbs-only runs over training questions.
# The log-odds that full support from memory is worth.
MEMORY_WEIGHT = 20.0
# The similarities over which a case's say grows from nothing to full.
PRIOR_SAY_FROM_TO = (0.1, 0.3)

# --- Corrections. Set by hand on the examples in the tests.
# `benchmarks.cases --rows changed` checks them.
# The similarity from which two questions are one.
SAME_QUESTION = 0.95
# The cosine from which two questions, or two answers, are alike enough for a correction to matter.
LIKE_QUESTION = 0.5

# --- Follow-ups. Set by hand on the examples in the tests.
# The cosine to a request with no subject from which a message is a follow-up. Under 0.1% of the
# development questions of Banking77 and CLINC150 reach it.
VAGUE_REQUEST = 0.6
# What is taken off a cosine outside English, where a model blurs a short question's subject.
FOREIGN_BLUR = 0.2
# What is added to that for an answer that is nearer to the exchange before than to its question.
ANSWER_PULL = 0.8
# The cosine from which two follow-ups say the same.
SAME_FOLLOW_UP = 0.35
# The cosine from which they follow the same exchange.
SAME_TOPIC = 0.75

# --- Lessons. Set by hand on the examples in the tests.
# The cosine from which questions belong to one lesson.
LESSON_QUESTION = 0.55
# The same for their answers.
LESSON_ANSWER = 0.85

# --- Turns and notes. Chosen with `--split dev` on `benchmarks.chats` and `benchmarks.lessons`.
# The fitted chance from which a turn bears on the query, is a statement, or replaces another.
LIKELY = 0.3
# What a word is worth to a turn if it is only in one of the two turns before it, or the two after.
NEARBY_WORDS = (0.6, 0.8, 0.6, 0.5)
# How far below the likeliest replacement's chance another may be, and still count.
UPDATE_SPREAD = 0.1
# What the logarithm of its number of sources adds to a lesson's score.
LESSON_NEEDED = 0.2
# What a reranker's logit is worth.
RERANKER_WEIGHT = 0.3

# --- Turns and notes. Set on the examples in the tests, since no data set has such questions.
# What a turn gains by repeating the query, or by sharing its order number or the like.
EXACT_WEIGHT = 4.0
# What the latest turn gains for being recent.
RECENCY_WEIGHT = 0.2
# The share of the query's codes that makes a turn related, or of its words that makes a note so.
RELATED_WORDS = 0.5
# The cosine from which a note is about the query.
RELATED_NOTE = 0.3
# Lower for the profile, which bears on questions that do not mention it.
RELATED_PROFILE = 0.15
# The share of the query's terms that a text must hold, where the model cannot read the two.
UNREAD_LANGUAGE_WORDS = 0.25
