"""The controller, on a real API server."""

import signal

import pytest
from harness import class_yaml, column, eventually, failure, freeze, kslate, output
from kube_cluster import write_kubeconfig

pytest_plugins = ["kube_fixtures"]
pytestmark = [pytest.mark.heavy, pytest.mark.xdist_group("cluster")]

TWO_FIELDS = "{ text: { mode: soft }, added: { mode: soft } }"
BAD_FENCE = "{ text: { mode: soft, fence: nothing } }"


def assert_tombstone(gateway, name):
    eventually(lambda: name not in gateway.classes())
    gateway.client().record(f"{name}/1").put("text", "late").refused("CLASS_GONE")


def test_a_class_is_applied_edited_and_deleted(namespace, control):
    gateway = control()
    record = gateway.client().record("notes/1")
    record.put("text", 1).refused("NOT_FOUND")

    namespace.apply(class_yaml("notes"))
    assert namespace.verdict("notes")["revision"] == 1
    record.put("text", "kept").ok()

    namespace.apply(class_yaml("notes", TWO_FIELDS))
    assert namespace.verdict("notes")["revision"] == 2
    record.put("added", 1).ok()
    assert column(record.export(), "class_revision") == [1, 2]
    header, row = (line.split() for line in output(namespace.kubectl("get", "sharedcontexts")).splitlines())
    assert (header[:4], row[:4]) == (["NAME", "READY", "REASON", "REVISION"], ["notes", "True", "Loaded", "2"])

    output(namespace.kubectl("delete", "sharedcontext", "notes"))
    assert_tombstone(gateway, "notes")
    assert record.value("text") == "kept"

    namespace.apply(class_yaml("notes"))
    namespace.verdict("notes")
    assert record.put("text", "again").ok()["version"] == 2


def test_a_bad_edit_is_located_and_the_last_good_class_stays(namespace, control):
    gateway = control()
    record = gateway.client().record("notes/1")
    namespace.apply(class_yaml("notes"))
    namespace.verdict("notes")

    namespace.apply(class_yaml("notes", BAD_FENCE) + class_yaml("other"))
    verdict = namespace.verdict("notes", "Invalid")
    assert verdict["message"].startswith("spec.fields.text.fence: ")
    assert verdict["revision"] == 1
    assert verdict["message"] in output(namespace.kubectl("get", "sharedcontexts", "-o", "wide"))
    assert "notes" in column(gateway.events("class_rejected"), "class")
    namespace.verdict("other")
    record.put("text", 1).ok()

    gateway.restart()
    eventually(lambda: gateway.events("controller_listed"))
    record.put("text", 2).ok()

    namespace.apply(class_yaml("notes", TWO_FIELDS))
    assert namespace.verdict("notes")["revision"] == 2


def test_a_class_that_was_never_good_is_not_served(namespace, control):
    gateway = control()
    namespace.apply(class_yaml("notes", BAD_FENCE))
    assert namespace.verdict("notes", "Invalid")["revision"] is None
    assert gateway.classes() == []


def test_a_field_that_holds_data_keeps_its_mode(namespace, control):
    record = control().client().record("notes/1")
    namespace.apply(class_yaml("notes"))
    namespace.verdict("notes")
    record.put("text", 1).ok()
    namespace.apply(class_yaml("notes", "{ text: { mode: append } }"))
    assert namespace.verdict("notes", "Invalid")["message"].startswith("spec.fields.text: ")
    record.put("text", 2).ok()


def test_what_changed_while_the_controller_was_down_is_caught_up(namespace, control):
    names = ["kept", "edited", "deleted", "replaced"]
    namespace.apply("".join(map(class_yaml, names)))
    gateway = control()
    for name in names:
        namespace.verdict(name)
    untouched = namespace.resource("kept")
    gateway.stop()

    namespace.delete("deleted")
    namespace.delete("replaced")
    namespace.apply(class_yaml("edited", TWO_FIELDS) + class_yaml("replaced", BAD_FENCE) + class_yaml("new"))
    wait = ["wait", "--for=condition=Ready", "sharedcontext/edited"]
    failure(namespace.kubectl(*wait, "--timeout=0"))
    gateway.start()
    output(namespace.kubectl(*wait))
    assert namespace.verdict("edited")["revision"] == 2
    assert namespace.verdict("replaced", "Invalid")["revision"] is None
    namespace.verdict("new")
    assert_tombstone(gateway, "deleted")
    assert_tombstone(gateway, "replaced")
    assert gateway.classes() == ["edited", "kept", "new"]
    assert namespace.resource("kept") == untouched


def test_the_last_resource_deleted_while_down_is_a_tombstone(namespace, control):
    namespace.apply(class_yaml("notes"))
    gateway = control()
    namespace.verdict("notes")
    gateway.stop()
    namespace.delete("notes")
    assert_tombstone(gateway.start(), "notes")


def test_more_resources_than_a_page_are_loaded(namespace, control):
    names = sorted(f"class-{number}" for number in range(105))
    namespace.apply("".join(map(class_yaml, names)), "--server-side")
    gateway = control()
    eventually(lambda: gateway.classes() == names)
    namespace.verdict(names[-1])


def test_the_controller_outlives_the_api_server(cluster, namespace, control):
    """One gateway watches throughout, one starts in the outage, and one sleeps until its place in the watch is gone."""
    namespace.apply(class_yaml("kept") + class_yaml("deleted"))
    watching, sleeping = control(), control()
    for gateway in (watching, sleeping):
        eventually(lambda gateway=gateway: gateway.classes() == ["deleted", "kept"])
    stopped = control()
    eventually(lambda: stopped.classes() == ["deleted", "kept"])
    stopped.stop()
    freeze(sleeping.process)
    namespace.create("configmaps", "later-than-the-watch")

    with cluster.outage():
        stopped.start()
        for gateway in (watching, stopped):
            eventually(lambda gateway=gateway: gateway.events("controller_failed"))
            assert gateway.ready()
            gateway.client().record("deleted/1").put("text", 1).ok()

    namespace.delete("deleted")
    namespace.apply(class_yaml("new"))
    sleeping.process.send_signal(signal.SIGCONT)
    for gateway in (watching, stopped, sleeping):
        eventually(lambda gateway=gateway: gateway.classes() == ["kept", "new"])
    assert len(sleeping.events("controller_listed")) > 1


def test_files_and_resources_do_not_remove_each_other(namespace, control, policy_file):
    path = policy_file(class_yaml("filed") + class_yaml("dropped"))
    namespace.apply(class_yaml("applied") + class_yaml("deleted"))
    gateway = control("--policy", path)
    eventually(lambda: gateway.classes() == ["applied", "deleted", "dropped", "filed"])
    gateway.reload(path, class_yaml("filed"))
    namespace.delete("deleted")
    eventually(lambda: gateway.classes() == ["applied", "filed"])
    gateway.restart()
    eventually(lambda: gateway.events("controller_listed"))
    assert gateway.classes() == ["applied", "filed"]


def test_a_resource_waits_for_a_name_that_a_file_holds(namespace, control, policy_file):
    path = policy_file(class_yaml("other") + class_yaml("notes"))
    gateway = control("--policy", path)
    record = gateway.client().record("notes/1")
    namespace.apply(class_yaml("notes", TWO_FIELDS))
    verdict = namespace.verdict("notes", "Conflict")
    assert ("policy file" in verdict["message"], verdict["revision"]) == (True, None)
    assert record.put("added", 1).outcome != "OK"

    namespace.delete("notes")
    namespace.apply(class_yaml("notes", TWO_FIELDS))
    namespace.verdict("notes", "Conflict")
    assert record.put("text", 1).ok()

    gateway.reload(path, class_yaml("other"))
    namespace.verdict("notes")
    record.put("added", 1).ok()


def test_a_file_cannot_take_a_name_that_a_resource_holds(namespace, control, policy_file):
    path = policy_file(class_yaml("other"))
    gateway = control("--policy", path)
    namespace.apply(class_yaml("notes", TWO_FIELDS))
    namespace.verdict("notes")
    error = gateway.reload(path, class_yaml("other") + class_yaml("notes"), "policy_rejected")["error"]
    assert error.startswith(f"{path}:")
    assert namespace.name in error
    gateway.client().record("notes/1").put("added", 1).ok()


def test_a_rejected_file_loads_once_the_name_is_free(namespace, control, policy_file):
    path = policy_file(class_yaml("other"))
    gateway = control("--policy", path)
    namespace.apply(class_yaml("notes"))
    namespace.verdict("notes")
    gateway.reload(path, class_yaml("other") + class_yaml("notes", TWO_FIELDS), "policy_rejected", hangup=False)
    namespace.delete("notes")
    eventually(lambda: gateway.client().record("notes/1").put("added", 1).outcome == "OK")
    assert len(gateway.events("policy_rejected")) == 1


def test_a_file_takes_the_name_of_a_resource_deleted_while_down(namespace, control, policy_file):
    gateway = control("--policy", policy_file(class_yaml("other")))
    namespace.apply(class_yaml("notes"))
    namespace.verdict("notes")
    gateway.stop()
    namespace.delete("notes")
    policy_file(class_yaml("other") + class_yaml("notes", TWO_FIELDS))
    gateway.start().client().record("notes/1").put("added", 1).ok()


def test_a_resource_whose_class_is_adopted_says_so_and_later_loads_again(cluster, namespace, launch, control, postgres):
    other = cluster.new_namespace()
    gateway = control(store=postgres.url(postgres.new_database()))
    namespace.apply(class_yaml("notes"))
    namespace.verdict("notes")
    launch("--controller", "--kubeconfig", cluster.kubeconfig, "--namespace", other.name, store=gateway.store)
    other.apply(class_yaml("notes"))
    output(other.kubectl("annotate", "sharedcontext", "notes", "kslate.dev/adopt=true"))
    other.verdict("notes")
    assert other.name in namespace.verdict("notes", "Conflict")["message"]
    other.delete("notes")
    namespace.verdict("notes")
    gateway.client().record("notes/1").put("text", 1).ok()


def test_a_resource_adopts_a_files_class_with_its_records(namespace, control, policy_file):
    path = policy_file(class_yaml("other") + class_yaml("notes"))
    gateway = control("--policy", path)
    record = gateway.client().record("notes/1")
    record.put("text", 1).ok()
    namespace.apply(class_yaml("notes"))
    namespace.verdict("notes", "Conflict")
    output(namespace.kubectl("annotate", "sharedcontext", "notes", "kslate.dev/adopt=true"))
    assert namespace.verdict("notes")["revision"] == 1
    gateway.reload(path, class_yaml("other"))
    assert record.put("text", 2).ok()["version"] == 2
    assert column(record.export(), "class_revision") == [1, 1]
    namespace.delete("notes")
    assert_tombstone(gateway, "notes")


def test_only_one_namespace_is_watched_and_moving_it_removes_nothing(cluster, namespace, launch, control):
    other = cluster.new_namespace()
    other.apply(class_yaml("notes", TWO_FIELDS) + class_yaml("theirs"))
    namespace.apply(class_yaml("notes") + class_yaml("ours"))
    gateway = control()
    eventually(lambda: gateway.classes() == ["notes", "ours"])
    gateway.stop()
    assert "status" not in other.resource("theirs")

    moved = launch("--controller", "--kubeconfig", cluster.kubeconfig, "--namespace", other.name, store=gateway.store)
    other.verdict("theirs")
    assert namespace.name in other.verdict("notes", "Conflict")["message"]
    assert moved.classes() == ["notes", "ours", "theirs"]


def test_a_kubeconfig_gives_a_client_certificate_and_the_namespace(cluster, namespace, launch, tmp_path):
    user = {"client-certificate": cluster.admin_certificate, "client-key": cluster.admin_key}
    config = write_kubeconfig(tmp_path / "config", cluster.endpoint, user, namespace=namespace.name)
    flattened = tmp_path / "flattened"
    flattened.write_text(output(cluster.run("kubectl", "config", "view", "--flatten", f"--kubeconfig={config}")))
    assert "client-key-data" in flattened.read_text()
    namespace.apply(class_yaml("notes"))
    for path in (config, flattened):
        gateway = launch("--controller", "--kubeconfig", path)
        eventually(lambda gateway=gateway: gateway.classes() == ["notes"])


def test_an_api_server_with_another_authority_is_not_believed(cluster, namespace, launch, tmp_path):
    endpoint = {**cluster.endpoint, "certificate-authority": cluster.signer}
    config = write_kubeconfig(tmp_path / "config", endpoint, {"token": cluster.admin_token}, namespace=namespace.name)
    namespace.apply(class_yaml("notes"))
    gateway = launch("--controller", "--kubeconfig", config)
    assert "certificate" in eventually(lambda: gateway.events("controller_failed"))[0]["error"]
    assert gateway.classes() == []


def test_a_refused_controller_says_so_and_picks_up_a_new_token(cluster, namespace, launch, tmp_path):
    namespace.create("serviceaccounts", "powerless")
    token = tmp_path / "token"
    token.write_text(namespace.token("powerless", audience=None))
    config = write_kubeconfig(tmp_path / "config", cluster.endpoint, {"tokenFile": token}, namespace=namespace.name)
    namespace.apply(class_yaml("notes"))
    gateway = launch("--controller", "--kubeconfig", config)
    assert "forbidden" in eventually(lambda: gateway.events("controller_failed"))[0]["error"]
    token.write_text(cluster.admin_token + "\n")
    namespace.verdict("notes")


@pytest.mark.parametrize("user", [{"exec": {"command": "login"}}, {"auth-provider": {"name": "oidc"}}], ids=str)
def test_a_kubeconfig_that_needs_a_plugin_is_refused(tmp_path, user):
    config = write_kubeconfig(tmp_path / "config", {"server": "https://127.0.0.1:1"}, user)
    message = failure(kslate("worker", "--controller", "--kubeconfig", config, "--store", tmp_path / "store"))
    assert next(iter(user)) in message
