"""`keystone reconcile --usage`: hub's records against a provider's export."""

import time

import pytest
from keystone_mocks import ESCAPES, MODEL_KEY, Model, Pause, is_inert, lose_answer, refuse
from keystone_support import prepared

pytestmark = pytest.mark.xdist_group("usage")

HEADER = "id,model,input_tokens,output_tokens,cost\n"
LINES = ["gen-1,small,1200,30,0.25\n", "gen-2,small,800,70,0.5\n", "gen-3,big,5,6,1.5\n"]
BY_CALL = HEADER + "".join(LINES)
# The columns of OpenAI's export, which sums the calls of a period.
BY_PERIOD = "start_time,end_time,project_id,num_model_requests,model,input_tokens,output_tokens,input_cached_tokens\n"
DAY = 86400


@pytest.fixture(scope="module")
def logged(tmp_path_factory):
    project = prepared(tmp_path_factory, "planned")
    for line in LINES:
        name, model, sent, got, cost = line.strip().split(",")
        flags = ["--model", model, "--input-tokens", sent, "--output-tokens", got, "--cost", cost]
        project.ok("hub", "log", name, "--goal", "g", "--route", f"{model}-provider", "--provider-id", name, *flags)
    return project


def reconcile(project, export):
    path = project.folder / "usage.csv"
    path.write_bytes(export if isinstance(export, bytes) else export.encode())
    return ["reconcile", "--usage", path]


def differences(project, export, *flags):
    report = project.report(*reconcile(project, export), *flags)
    return sorted(f"{item['subject']}: {item['difference']}" for item in report["differences"])


def period(days_ago=0):
    middle = int(time.time()) - days_ago * DAY
    return f"{middle - DAY // 2},{middle + DAY // 2}"


@pytest.mark.parametrize(
    "export",
    [
        BY_CALL,
        "\ufeff" + BY_CALL.replace("\n", "\r\n"),
        BY_CALL.replace("\n", "\r").rstrip(),
        BY_CALL.replace(",", " , "),
        BY_CALL.replace("\n", "\n\n,,,,\n"),
        BY_CALL.replace("small", '"small, ""new""\nmodel"'),
        "Request ID,Model,Prompt Tokens,Completion Tokens,Cost\n" + "".join(reversed(LINES)),
        "generation_id,model_permaslug,tokens_prompt,tokens_completion,cost_total\n" + "".join(LINES),
        BY_CALL.replace(",", ";").replace(".", ","),
        BY_CALL.replace(",", "\t"),
        "sep=;\r\n" + BY_CALL.replace(",", ";"),
        "Usage in March, by call\n\n" + BY_CALL,
        BY_CALL.replace("1200", '"1,200"').replace("0.5", "$0.5"),
    ],
    ids=[
        "plain",
        "windows",
        "bare-returns",
        "spaces",
        "empty-rows",
        "quotes",
        "titles",
        "openrouter",
        "semicolons",
        "tabs",
        "sep-line",
        "heading",
        "formatted",
    ],
)
def test_an_export_that_agrees_passes(logged, export):
    report = logged.ok(*reconcile(logged, export))
    assert (report["compared"], report["differences"]) == (3, [])


def test_each_kind_of_difference_is_reported(logged):
    export = HEADER + "gen-1,small,1201,30,0.25001\ngen-2,small,800,70,0.75\ngen-9,big,10,20,1\n"
    assert differences(logged, export) == [
        "gen-1: input_tokens: the export has 1201, and hub has 1200",
        "gen-2: cost: the export has 0.75, and hub has 0.5",
        "gen-3: hub has it, and the export does not",
        "gen-9: the export has it, with 30 tokens, and hub does not",
    ]


def test_a_call_billed_twice_is_reported(logged):
    assert "gen-3: cost: the export has 3, and hub has 1.5" in differences(logged, BY_CALL + LINES[2])


@pytest.mark.parametrize("name", ["cost_usd", "total_cost"])
def test_costs_are_compared_under_their_other_names(logged, name):
    export = BY_CALL.replace("cost", name).replace("1.5", "9")
    assert differences(logged, export) == ["gen-3: cost: the export has 9, and hub has 1.5"]


def test_sums_are_compared_by_model_within_the_exports_period(logged):
    export = BY_PERIOD + f"{period(1)},,,,,,\n{period()},p1,1,small,1200.0,30.0,0\n{period()},p1,1,big,5,6,0\n"
    assert logged.ok(*reconcile(logged, export + f"{period()},p2,1,small,800,70,0\n"))["compared"] == 2
    assert "small: calls: the export has 1, and hub has 2" in differences(logged, export)
    assert logged.ok(*reconcile(logged, BY_PERIOD + f"{period(3)},,,,,,\n"))["compared"] == 0
    earlier = BY_PERIOD + "2020-01-01T00:00:00Z,2020-01-02T00:00:00+01:00,p1,1,big,5,6,0\n"
    assert differences(logged, earlier) == ["big: the export has it, with 11 tokens, and hub does not"]


def test_an_empty_cost_is_unknown(logged):
    report = logged.ok(*reconcile(logged, BY_CALL.replace("1.5", "")))
    assert report["remarks"] == ["the cost is unknown, so only tokens were compared, for: gen-3"]


def test_anthropics_four_kinds_of_input_are_summed(logged):
    kinds = ",".join(
        f"usage_input_tokens_{kind}" for kind in ("no_cache", "cache_write_5m", "cache_write_1h", "cache_read")
    )
    yesterday, today = (time.strftime("%F", time.gmtime(time.time() - days * DAY)) for days in (1, 0))
    export = f"usage_date_utc,model_version,{kinds},usage_output_tokens\n"
    export += f"{yesterday},small,1000,600,300,100,100\n{today},big,5,0,0,0,6\n"
    assert logged.ok(*reconcile(logged, export))["compared"] == 2


def test_a_route_leaves_out_other_providers_calls(logged):
    assert logged.ok(*reconcile(logged, HEADER + LINES[2]), "--route", "big-provider")["compared"] == 1
    assert "--usage" in logged.refused("reconcile", "--route", "big-provider", status=2)


@pytest.mark.parametrize(
    ("export", "cause"),
    [
        ("", "is empty"),
        (BY_CALL.encode("utf-16"), "UTF-8"),
        ("".join(LINES), "needs a header"),
        ("Usage in March\n" + BY_CALL.replace("0.25", '"1,250"'), "row 3: cost is '1,250', where the comma may be"),
        (BY_CALL.replace("1200", "1.200"), "row 2: input_tokens is '1.200'"),
        (BY_CALL.replace("1200", "1,200"), "row 2: it has more cells"),
        (BY_CALL.replace("0.5", "€0.5"), "row 3: cost is '€0.5'"),
        (BY_CALL.replace("800", "-800"), "row 3: input_tokens"),
        (BY_CALL.replace("800", "nan"), "row 3: input_tokens"),
        (BY_CALL.replace("big", '"big'), "row 4"),
        (HEADER + ",,,,\n\ngen-1,small,many,30,0.25\n", "row 4: input_tokens is 'many'"),
        (BY_PERIOD + "01/02/2026,02/02/2026,p1,1,big,5,6,0\n", "RFC 3339"),
        (BY_PERIOD + "0,86400,,3,,2005,106,0\n", "export it grouped by model"),
        (BY_PERIOD + ",,p1,1,big,5,6,0\n", "row 2: start_time"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_an_export_that_could_be_misread_is_refused_with_the_place(logged, export, cause):
    complaint = logged.refused(*reconcile(logged, export))
    assert "usage.csv" in complaint
    assert cause in complaint


def test_an_exports_escapes_stay_text(logged):
    printed = logged.keystone(*reconcile(logged, BY_CALL + f'"marked{ESCAPES}",small,1,1,1\n')).stdout
    assert "marked" in printed
    assert is_inert(printed)


def test_real_calls_match_and_those_cut_off_are_reported(tmp_path_factory):
    project = prepared(tmp_path_factory, "planned")
    project.settings["OPENAI_API_KEY"] = MODEL_KEY
    by_call = "id,input_tokens,output_tokens\nchatcmpl-2,1000,200\n"
    with Model().running() as model:
        model.on_next("POST", refuse(429, {}))
        project.refused(*model.call())
        project.ok(*model.call())
        assert project.ok(*reconcile(project, by_call), "--route", model.url + "/")["compared"] == 1
        assert project.ok(*reconcile(project, BY_PERIOD + f"{period()},p1,1,small-2026-01-01,1000,200,0\n"))["ok"]

        model.on_next("POST", lose_answer)
        project.refused(*model.call("lost"))
        pause = model.on_next("POST", Pause())
        with project.started(*model.call("killed")) as process:
            pause.kill(process)
    assert differences(project, by_call) == [
        f"calls/{name}: it was cut off, and may be billed under any line" for name in ("killed", "lost")
    ]
