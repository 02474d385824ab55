#!/usr/bin/env bash
# Stands in for a coding agent. `keystone run start` gives it the directive on standard input, and sets KEYSTONE_*.
# What it records is tied to its run by KEYSTONE_RUN.
set -euo pipefail

instructions=$(cat)
keystone ctx changes "$KEYSTONE_CONTEXT" >/dev/null
keystone conversation append "$KEYSTONE_RUN" --turn 1 --role user "$instructions"

# No model is asked, so the reply and its usage are scripted. A real agent would use `keystone hub call`.
reply='Keep the runs of letters and digits, and join them with hyphens.'
keystone hub log "$KEYSTONE_RUN-ask" "$reply" --route script --model scripted \
  --input-tokens 180 --output-tokens 15 --cost 0.002
keystone conversation append "$KEYSTONE_RUN" --turn 2 --role assistant "$reply"

git switch --quiet --create "$KEYSTONE_BRANCH" "$KEYSTONE_TARGET"
cat >slug.py <<'PYTHON'
import re


def slugify(title: str) -> str:
    """The part of a URL that names a page."""
    return "-".join(re.findall(r"[a-z0-9]+", title.lower()))
PYTHON
cat >>test_slug.py <<'PYTHON'

    def test_punctuation_is_dropped(self) -> None:
        self.assertEqual(slugify("Why C/C++?"), "why-c-c")
PYTHON
git commit --quiet --all --message 'Drop punctuation from slugs'
git push --quiet "$KEYSTONE_REMOTE" "$KEYSTONE_BRANCH"
git switch --quiet "$KEYSTONE_TARGET"
echo "pushed $KEYSTONE_BRANCH"

keystone signal add 'The pack already had the rule to follow.' --kind helped --topic 'context pack'
