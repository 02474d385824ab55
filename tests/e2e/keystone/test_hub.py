"""Hub's calls to an OpenAI-compatible endpoint, and the budgets that stop them."""

import json
import os
import pty
import select
import socket
import subprocess
import tty

import pytest
from harness import TIMEOUT, column, pick
from keystone_mocks import (
    ESCAPES,
    MODEL_KEY,
    Model,
    Pause,
    break_off,
    is_inert,
    lose_answer,
    model_error,
    refuse,
    stored_bytes,
)
from keystone_support import KEYSTONE, prepared

# With the mock's usage, a call costs 0.004.
PRICES = ["--input-price", "2", "--output-price", "10"]
LOG = ["--goal", "g", "--model", "big", "--route", "an-agents-cli", "--input-tokens", "70", "--output-tokens", "30"]


def with_key(project):
    project.settings["OPENAI_API_KEY"] = MODEL_KEY
    return project


@pytest.fixture
def project(tmp_path_factory):
    return with_key(prepared(tmp_path_factory, "planned"))


@pytest.fixture
def model():
    with Model().running() as mock:
        yield mock


def states(call):
    return column(call["attempts"], "state")


def test_a_call_is_kept_with_its_route_reply_tokens_and_cost(project, model):
    words = model.call("c", *PRICES, "--max-tokens", "50", "--options", '{"temperature": 0.2}')
    call = project.ok(*words)
    asked = {"model": "small", "messages": [{"role": "user", "content": "Say hello."}]}
    assert model.requests[0].body == asked | {"max_tokens": 50, "temperature": 0.2}
    assert call["request"] == {"route": model.url, "model": "small", "body": model.requests[0].body}
    assert pick(call, "state", "goal", "reply") == ("finished", "g", "Hello.")
    assert call["used"] == {"calls": 1, "input_tokens": 1000, "output_tokens": 200, "cost": 0.004}
    assert pick(call["attempts"][0], "provider_id", "model") == ("chatcmpl-1", "small-2026-01-01")

    assert project.text(*words) == "Hello.\n"
    assert "differs" in project.refused(*model.call(text="Say something else."))
    assert len(model.requests) == 1
    assert project.ok("hub", "show", "c") == call
    assert project.text("hub", "list").split()[-7:] == ["c", "finished", "g", "small", "1000", "200", "0.004"]
    assert "calls/c" in column(project.ok("goal", "trace", "g")["cited_by"], "record")
    assert MODEL_KEY.encode() not in stored_bytes(project)


def test_a_cost_that_the_provider_states_is_preferred(project, model):
    model.usage["cost"] = 0.0123
    assert project.ok(*model.call("c", *PRICES))["used"]["cost"] == 0.0123


def test_a_server_without_keys_is_sent_none(project, model):
    model.key = ""
    assert project.ok(*model.call(), env={"OPENAI_API_KEY": ""})["state"] == "finished"
    assert "Authorization" not in model.requests[0].headers


@pytest.mark.parametrize("reason", ["length", "content_filter", None])
def test_a_reply_that_the_model_did_not_end_is_cut_off_and_not_bought_again(project, model, reason):
    model.finish_reason = reason
    call = project.report(*model.call())
    assert pick(call, "state", "reply") == ("cut_off", "Hello.")
    assert call["used"]["output_tokens"] == 200
    assert "cut off" in project.refused(*model.call())
    assert len(model.requests) == 1


def test_tool_calls_are_a_finished_reply(project, model):
    tools = [{"id": "call_1", "type": "function", "function": {"name": "greet", "arguments": '{"who": "all"}'}}]
    model.message, model.finish_reason = {"content": None, "tool_calls": tools}, "tool_calls"
    assert pick(project.ok(*model.call())["attempts"][0], "state", "tool_calls") == ("finished", tools)


@pytest.mark.parametrize(
    "message",
    [
        {"content": None, "refusal": "I will not."},
        {"content": [{"type": "text", "text": "I will "}, {"type": "text", "text": "not."}]},
    ],
)
def test_a_refusal_or_a_reply_in_parts_is_kept(project, model, message):
    model.message = message
    project.keystone(*model.call())
    assert project.ok("hub", "show", "c")["reply"] == "I will not."


def test_an_answer_without_usage_is_not_passed_off_as_free(project, model):
    model.usage = None
    result = project.keystone(*model.call())
    assert result.stdout == "Hello.\n"
    assert "usage" in result.stderr


def test_a_reply_too_long_to_keep_is_marked_and_still_counted(project, model):
    model.message = {"content": "\x01" * 400_000}
    call = project.ok(*model.call())
    assert call["attempts"][0]["reply_truncated"]
    assert set(call["reply"]) == {"\x01"}
    assert call["used"]["output_tokens"] == 200


def test_refused_calls_cost_nothing_and_can_be_repeated(project, model):
    wrong = "sk-wr0ngKeyOfTheTests"
    complaint = project.refused(*model.call(), env={"OPENAI_API_KEY": wrong})
    assert "HTTP 401: Incorrect API key provided" in complaint
    assert wrong not in complaint
    for status, body, cause in [
        (429, model_error("Rate limit reached", "tokens", "rate_limit_exceeded"), "HTTP 429: Rate limit reached"),
        (500, model_error("The server had an error", "server_error"), "HTTP 500: The server had an error"),
        (404, {"error": "model 'small' not found"}, "HTTP 404: model 'small' not found"),
        (503, b"<html>\xff</html>", "HTTP 503"),
    ]:
        model.on_next("POST", refuse(status, body))
        assert cause in project.refused(*model.call())
    failed = project.ok("hub", "show", "c")
    assert (failed["state"], failed["used"]["calls"]) == ("failed", 0)
    call = project.ok(*model.call())
    assert (states(call), call["used"]["calls"]) == (["failed"] * 5 + ["finished"], 1)
    assert wrong.encode() not in stored_bytes(project)


def test_an_error_under_status_200_is_told_without_the_key(project, model):
    model.on_next("POST", refuse(200, {"error": {"code": 502, "message": f"The provider of {MODEL_KEY} is down"}}))
    complaint = project.refused(*model.call())
    assert "is down" in complaint
    assert MODEL_KEY not in complaint
    assert MODEL_KEY.encode() not in stored_bytes(project)


def test_a_call_that_was_never_sent_failed(project):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}/v1"
        assert "failed" in project.refused("hub", "call", "c", "Hi", "--model", "m", "--goal", "g", "--endpoint", url)
    assert project.ok("hub", "show", "c")["used"]["calls"] == 0


def test_a_key_that_cannot_be_sent_uses_no_budget(project, model):
    project.ok("budget", "set", "g", "--calls", "1")
    assert project.keystone(*model.call(), env={"OPENAI_API_KEY": "two\nlines"}).returncode != 0
    assert project.ok(*model.call())["used"]["calls"] == 1


def test_a_call_that_was_sent_and_not_answered_is_cut_off_and_counts(project, model):
    for fault in [lose_answer, break_off, refuse(200, b"<html>Sign in</html>"), Pause()]:
        model.on_next("POST", fault)
        assert "was cut off" in project.refused(*model.call("c", "--timeout", "1s"))
    fault.ended.set()
    call = project.ok(*model.call())
    assert (states(call), call["used"]["calls"]) == (["cut_off"] * 4 + ["finished"], 5)
    assert len(model.requests) == 5


def test_a_killed_caller_leaves_a_cut_off_call_that_a_rerun_finishes(project, model):
    pause = model.on_next("POST", Pause())
    with project.started(*model.call()) as process:
        pause.wait()
        assert project.ok("hub", "show", "c")["state"] == "started"
        pause.kill(process)
    assert project.ok("hub", "show", "c")["state"] == "cut_off"
    assert column(project.ok("hub", "list")["calls"], "state") == ["cut_off"]
    call = project.ok(*model.call())
    assert (states(call), call["used"]["calls"]) == (["cut_off", "finished"], 2)
    assert project.ok("verify")["ok"]


def test_the_same_call_made_twice_at_once_is_sent_once(project, model):
    pause = model.on_next("POST", Pause())
    with project.started(*model.call()) as first:
        pause.wait()
        with project.started(*model.call()) as second:
            assert project.ok(*model.call("another"))["state"] == "finished"
            pause.resume()
            assert [process.communicate(timeout=TIMEOUT)[0] for process in (first, second)] == ["Hello.\n"] * 2
    assert len(model.requests) == 2


def test_a_call_made_elsewhere_is_logged_once(project):
    words = ["hub", "log", "c", "Done.", *LOG, "--cost", "0.25", "--provider-id", "msg_1"]
    call = project.ok(*words)
    assert pick(call, "state", "reply") == ("finished", "Done.")
    assert call["request"] == {"route": "an-agents-cli", "model": "big"}
    assert call["used"] == {"calls": 1, "input_tokens": 70, "output_tokens": 30, "cost": 0.25}
    assert project.ok(*words) == call
    assert "differs" in project.refused("hub", "log", "c", "Done.", *LOG, "--cost", "0.26")
    assert project.ok("hub", "log", "short", *LOG, "--finish-reason", "max_tokens")["state"] == "cut_off"


def test_a_route_with_a_password_is_not_logged(project):
    words = [word.replace("an-agents-cli", "https://me:hunter2@models.invalid/v1") for word in LOG]
    assert "hunter2" not in project.refused("hub", "log", "c", *words, status=2)
    assert b"hunter2" not in stored_bytes(project)


def on_a_terminal(project, words):
    screen, terminal = pty.openpty()
    try:
        tty.setraw(terminal)
        options = {"env": project.environment(), "cwd": project.work, "timeout": TIMEOUT}
        subprocess.run([KEYSTONE, *words], stdout=terminal, check=True, **options)
        printed = b""
        while not printed.endswith(b"two\n"):
            assert select.select([screen], [], [], TIMEOUT)[0], printed
            printed += os.read(screen, 4096)
        return printed.decode()
    finally:
        os.close(screen)
        os.close(terminal)


def test_a_models_escapes_stay_text(project, model):
    model.message = {"content": f"one{ESCAPES}\ntwo"}
    printed = on_a_terminal(project, model.call())
    assert printed.splitlines()[1] == "two"
    assert project.ok("hub", "show", "c")["reply"] == model.message["content"]
    model.on_next("POST", refuse(400, model_error(ESCAPES, "invalid_request_error")))
    printed += project.refused(*model.call("refused"))
    model.finish_reason = ESCAPES
    model.message = {"content": "Hello."}
    printed += project.refused(*model.call("odd"))
    assert is_inert(printed + project.text("hub", "show", "c") + project.text("--json", "hub", "show", "c"))


def test_a_reply_keeps_its_tabs_in_a_pipe(project, model):
    model.message = {"content": "all:\n\tcc main.c"}
    assert project.text(*model.call()) == "all:\n\tcc main.c\n"


def test_a_conversation_is_resumed_into_a_call(project, model):
    turns = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Grüß dich"}]
    for turn in turns:
        project.ok("conversation", "append", "t", turn["content"], "--role", turn["role"])
    resumed = project.text("--json", "conversation", "resume", "t")
    project.ok(*model.call("piped", "--messages", "-", text=None), stdin=resumed)
    saved = project.folder / "messages.json"
    saved.write_text(json.dumps(turns, indent=2), encoding="utf-8-sig", newline="\r\n")
    project.ok(*model.call("saved", "--messages", saved, text="And?"))
    assert [request.body["messages"] for request in model.requests] == [
        turns,
        [*turns, {"role": "user", "content": "And?"}],
    ]


def test_bad_input_is_refused_before_any_call(project, model):
    for flags, cause in [
        (["--input-price", "2"], "together"),
        (["--input-price", "2,50", "--output-price", "1"], "--input-price"),
        (["--max-tokens", "many"], "--max-tokens"),
        (["--timeout", "soon"], "--timeout"),
        (["--options", '{"stream": true}'], "stream"),
    ]:
        assert cause in project.refused(*model.call("c", *flags), status=2)
    assert "--goal or --run" in project.refused(*model.call(goal=None), status=2)
    assert "no goal" in project.refused(*model.call(goal="absent"))
    assert "not valid JSON" in project.refused(*model.call("c", "--messages", "-"), stdin="[{")
    assert "list of messages" in project.refused(*model.call("c", "--messages", "-"), stdin='{"role": "user"}')
    assert (model.requests, project.ok("hub", "list")["calls"]) == ([], [])


@pytest.mark.parametrize(("limit", "amount"), [("--calls", 2), ("--tokens", 2400), ("--cost", 0.008)])
def test_hub_refuses_a_call_once_the_goals_plan_is_used_up(project, model, limit, amount):
    budget = project.ok("budget", "set", "g", limit, amount)
    assert project.ok("budget", "set", "g", limit, amount) == budget
    for name in ("first", "second"):
        assert not project.ok("budget", "show", "g")["used_up"]
        project.ok(*model.call(name, *PRICES))
    assert "the budget of g is used up" in project.refused(*model.call("third", *PRICES))
    [budget] = project.ok("budget", "list")["budgets"]
    assert budget["used_up"]
    assert budget["used"] == {"calls": 2, "input_tokens": 2000, "output_tokens": 400, "cost": 0.008}
    assert project.ok(*model.call("second", *PRICES))["reply"] == "Hello."
    assert len(model.requests) == 2

    project.ok("budget", "set", "g", limit, amount * 2)
    assert project.ok(*model.call("third", *PRICES))["state"] == "finished"


def test_logged_calls_count_against_their_own_goal_only(project, model):
    project.ok("goal", "create", "other", "Something else")
    project.ok("budget", "set", "other", "--calls", "1")
    project.ok("budget", "set", "g", "--cost", "0.8")
    assert "--input-price" in project.refused(*model.call(), status=2)
    # As doubles, these add up to less than 0.8.
    project.ok("hub", "log", "a", *LOG, "--cost", "0.7")
    project.ok("hub", "log", "b", *LOG, "--cost", "0.1")
    assert "used up" in project.refused(*model.call("c", *PRICES))
    assert project.ok("hub", "log", "over", *LOG, "--cost", "1")["state"] == "finished"
    assert project.ok(*model.call(goal="other"))["state"] == "finished"


def test_a_call_under_way_counts_against_the_budget(project, model):
    project.ok("budget", "set", "g", "--calls", "1")
    pause = model.on_next("POST", Pause())
    with project.started(*model.call()) as process:
        pause.wait()
        assert "used up" in project.refused(*model.call("second"))
        pause.kill(process)
    assert "used up" in project.refused(*model.call())
    assert len(model.requests) == 1


def test_a_budget_needs_a_goal_and_a_limit(project):
    assert "no goal" in project.refused("budget", "set", "absent", "--calls", "1")
    for flags in [[], ["--cost", "$5"], ["--cost", "nan"], ["--tokens", "1.5"], ["--calls=-1"]]:
        assert "--" in project.refused("budget", "set", "g", *flags, status=2)
    assert project.ok("budget", "list")["budgets"] == []


def test_an_agents_call_counts_against_the_goal_of_its_run(tmp_path_factory, model):
    project = with_key(prepared(tmp_path_factory, "approved"))
    project.run(command=["keystone", *model.call(goal=None)])
    assert project.ok("hub", "show", "c")["goal"] == "g"
    project.ok("goal", "create", "rich", "Has no budget")
    assert "serves the goal g" in project.refused(*model.call("other", "--run", "d-run", goal="rich"))


def test_keys_that_an_agent_prints_are_not_kept(tmp_path_factory):
    project = with_key(prepared(tmp_path_factory, "approved"))
    project.settings["GITHUB_TOKEN"] = "ghp_m0ckT0kenOfTheTests"
    assert "KEYSTONE_RUN=d-run" in project.run(command=["env"])["result"]["output"]
    assert [key for key in project.settings.values() if key.encode() in stored_bytes(project)] == []


def test_calls_at_once_reserve_the_most_that_they_can_cost(project, model):
    project.ok("budget", "set", "g", "--cost", "1")
    dear = ["--input-price", "0", "--output-price", "1000", "--max-tokens"]
    pause = model.on_next("POST", Pause())
    with project.started(*model.call("first", *dear, 900)) as first:
        pause.wait()
        assert project.ok("budget", "show", "g")["reserved"]["cost"] == 0.9
        assert "no room" in project.refused(*model.call("second", *dear, 900))
        pause.resume()
        assert first.wait(TIMEOUT) == 0
    budget = project.ok("budget", "show", "g")
    assert (budget["used"]["cost"], "reserved" in budget, len(model.requests)) == (0.2, False, 1)
    model.on_next("POST", lose_answer)
    project.refused(*model.call("lost", *dear, 700))
    assert "no room" in project.refused(*model.call("third", *dear, 200))


def test_each_providers_usage_and_cost_is_read(project, model):
    plain = {"prompt_tokens": 100_000, "completion_tokens": 1000, "total_tokens": 101_000}
    byok = {"cost": 0.05, "is_byok": True, "cost_details": {"upstream_inference_cost": 1}}
    for name, usage, output_tokens, cost in [
        ("reasoning-inside", {"completion_tokens_details": {"reasoning_tokens": 600}}, 1000, 0.21),
        ("reasoning-in-the-total", {"total_tokens": 104_000}, 4000, 0.24),
        ("openai-cache", {"prompt_tokens_details": {"cached_tokens": 90_000}}, 1000, 0.075),
        ("deepseek-cache", {"prompt_cache_hit_tokens": 90_000}, 1000, 0.075),
        ("no-details", {"prompt_tokens_details": None}, 1000, 0.21),
        ("xai", {"cost_in_usd_ticks": 25_000_000}, 1000, 0.0025),
        ("perplexity", {"cost": {"total_cost": 0.4}}, 1000, 0.4),
        ("deepinfra", {"estimated_cost": 0.3}, 1000, 0.3),
        ("openrouter-own-key", byok, 1000, 1.05),
    ]:
        model.usage = plain | usage
        used = project.ok(*model.call(name, *PRICES, "--cached-input-price", "0.5"))["used"]
        assert pick(used, "input_tokens", "output_tokens", "cost") == (100_000, output_tokens, cost), name


def test_a_reasoning_model_gets_its_limit_under_the_name_that_it_takes(project, model):
    project.ok(*model.call("known", "--max-tokens", 50, "--options", '{"model": "o3-mini"}'))
    complaint = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    model.on_next("POST", refuse(400, model_error(complaint, "invalid_request_error", "unsupported_parameter")))
    project.ok(*model.call("deployed", "--max-tokens", 50))
    limits = [[name for name in request.body if name.startswith("max_")] for request in model.requests]
    assert limits == [["max_completion_tokens"], ["max_tokens"], ["max_completion_tokens"]]


def test_other_servers_words_for_a_finished_reply_are_understood(project, model):
    for reason in ("eos", "stop_sequence"):
        model.finish_reason = reason
        assert project.ok(*model.call(reason))["state"] == "finished"
