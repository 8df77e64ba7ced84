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

# --- A frozen model's prior. Chosen on thumbs-only runs over training questions.
# The log-odds that full support from memory is worth.
MEMORY_WEIGHT = 20.0
# The similarities over which a case's say grows from nothing to full.
PRIOR_SAY_FROM_TO = (0.1, 0.3)

# --- Corrections. Set by hand on the examples in the tests.
# `benchmarks.cases --rows changed` checks them.
# The similarity from which two questions are one.
SAME_QUESTION = 0.95
# The cosine from which two questions may share a wrong answer.
LIKE_QUESTION = 0.5
# The cosine from which a swapped word is a synonym.
SYNONYMOUS_QUESTION = 0.9
# The cosine from which a question rephrases a single other one.
REPHRASED_QUESTION = 0.75
# The cosine under which a correction never reaches a question.
CORRECTION_REACH = 0.35

# --- Follow-ups. Set by hand on the examples in the tests.
# The cosine from which two follow-ups say the same.
SAME_FOLLOW_UP = 0.35
# The cosine from which they follow the same exchange.
SAME_TOPIC = 0.75

# --- Lessons. Set by hand on the examples in the tests.
# The cosine from which questions belong to one lesson.
LESSON_QUESTION = 0.55
# The same for their answers.
LESSON_ANSWER = 0.85

# --- Turns and notes. Set by hand, because LoCoMo has no such questions.
# What a shared order number or the like adds to a turn's score.
CODE_WEIGHT = 4.0
# The cosine from which a turn repeats the query.
SAME_TEXT = 0.8
# What each unit of cosine above that adds.
SAME_TEXT_WEIGHT = 20.0
# What the latest turn gains for being recent.
RECENCY_WEIGHT = 0.2
# The cosine from which a turn is about the query.
RELATED_TURN = 0.3
# The share of the query's words that does the same.
RELATED_TURN_WORDS = 0.5
# The cosine from which a statement restates an earlier one.
RESTATED = 0.7
# The cosine from which a change is about an earlier statement.
UPDATE_REACH = 0.33
# What a reranker's logit is worth. Chosen on LoCoMo's conversations 0 to 4.
RERANKER_WEIGHT = 0.3
# What the query's words add to a note's score.
NOTE_WORD_WEIGHT = 0.3
# The cosine from which a note is about the query.
RELATED_NOTE = 0.3
# The share of the query's words that does the same.
RELATED_NOTE_WORDS = 0.5
# Lower for the profile, which bears on questions that do not mention it.
RELATED_PROFILE = 0.15
# Higher for a lesson, which is for questions like its own.
RELATED_LESSON = 0.5
