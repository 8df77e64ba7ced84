from langchain_memento.cli.commands.evaluate import Trial, summary

CASES = """input,output,reward,correction
How do I reset my PIN?,Open Settings.,1,
What is the wire fee?,It is $5.,0,It is $8.
Can I get a mortgage?,No idea.,0,
I forgot my PIN,open settings,1,
How much does a wire cost?,It is $8.,1,
I need a new PIN,Please open the Settings.,1,
"""


def test_it_predicts_before_it_learns_from_a_file_or_from_the_memory(memento, write):
    result = memento("evaluate", write("a.csv", CASES), "--json").json
    assert (result["cases"], result["scored"]) == (6, 5)
    assert [part["right"] for part in result["learning_curve"]] == [0, 0, 1, 1, 0]
    memento("import", "a.csv")
    assert memento("evaluate", "--json").json == result
    assert memento("stats", "--json").json["cases"] == 6


def test_a_rewording_can_count_as_right(memento, write):
    assert "--similar" in memento("evaluate", write("a.csv", CASES)).out
    assert memento("evaluate", "a.csv", "--similar", 0.6, "--json").json["right"] == 0.6


def test_with_nothing_good_to_replay_it_says_so(memento, write):
    ran = memento("evaluate", write("a.csv", "input,output,reward\nq,a,0\n"))
    assert (ran.status, "no case with a good answer" in ran.err) == (1, True)


def test_a_threshold_cannot_split_equal_confidences():
    outcomes = [(0.95, True)] * 3 + [(0.55, True), (0.55, False)]
    trials = [Trial(n, True, sure, right, True) for n, (sure, right) in enumerate(outcomes)]
    result = summary([*trials, *[Trial(5, False, 0, False, False)] * 5])
    assert [(one["precision"], one["share"], one["threshold"]) for one in result["alone"][:2]] == [
        (0.8, 0.5, 0.55),
        (0.9, 0.3, 0.95),
    ]
    assert round(result["calibration_error"], 6) == 0.05
