"""A field's schema in a file of its own."""

import json

import pytest
from harness import class_yaml, failure, kslate

POLICY = class_yaml("refunds", "{ order: { mode: soft, schema: models/order.json } }")


def schema(most):
    return json.dumps(
        {
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "$defs": {"Line": {"type": "array", "prefixItems": [{"pattern": "^(?!test)"}, {"maximum": most}]}},
            "properties": {"line": {"$ref": "#/$defs/Line"}},
        }
    )


def test_a_gateway_follows_its_schema_file(new_gateway):
    gateway = new_gateway(policy=POLICY)
    file = gateway.policy.parent / "models/order.json"
    file.parent.mkdir()
    file.write_text(schema(10))
    refund = gateway.start().client().record("refunds/1")
    refund.put("order", {"line": ["boots", 10]}).ok()
    refund.put("order", {"line": ["test boots", 10]}).refused("MALFORMED")
    refund.put("order", {"line": ["boots", 20]}).refused("MALFORMED")

    gateway.reload(file, schema(20), hangup=False)
    refund.put("order", {"line": ["boots", 20]}).ok()

    assert "order.json" in gateway.reload(file, "{ cut short", "policy_rejected")["error"]
    refund.put("order", {"line": ["boots", 20]}).ok()
    refund.put("order", {"line": ["boots", 21]}).refused("MALFORMED")


@pytest.mark.parametrize(
    ("text", "named"),
    [(None, "order.json"), ("[]", "order.json"), ('{"maximun": 1}', "maximun"), ('{"$ref": "other.json"}', "$ref")],
    ids=["missing", "no object", "unknown keyword", "another document"],
)
def test_a_bad_schema_file_is_reported_at_its_field(tmp_path, text, named):
    (tmp_path / "policy.yaml").write_text(POLICY)
    if text:
        (tmp_path / "models").mkdir()
        (tmp_path / "models/order.json").write_text(text)
    error = failure(kslate("validate", tmp_path / "policy.yaml"))
    assert "policy.yaml:6" in error and named in error
