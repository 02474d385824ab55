#!/usr/bin/env bash
# Takes one change from goal to merge through Keystone's fourteen owners, with a scripted agent.
# Usage: examples/keystone/deliver.sh DIR, which gets the remote DIR/remote.git and its clone DIR/work.
set -euo pipefail
unset CDPATH

fail() {
  echo "deliver.sh: $1" >&2
  exit "${2:-1}"
}

chapter() { printf '\n== %s\n' "$1"; }

# Prints a command as it would be typed, and runs it.
show() {
  local word line='$'
  for word in "$@"; do
    [[ $word =~ ^[[:alnum:]_./:=,-]+$ ]] || word="'${word//\'/\'\\\'\'}'"
    line+=" $word"
  done
  printf '\n%s\n' "$line"
  "$@" 2>&1
}

# The same, for a command that Keystone must refuse.
show_refused() {
  local status=0
  show "$@" || status=$?
  [ "$status" -eq 1 ] || fail "that should have been refused, but its exit status is $status"
}

# The basis of the one approval that waits for a person.
pending_basis() {
  keystone vantage status --json | python3 -c '
import json, sys
[waiting] = json.load(sys.stdin)["waiting_for_a_person"]
print(waiting["basis"])'
}

[[ $# -eq 1 && $1 == [!-]* ]] || fail 'give one folder to work in: deliver.sh DIR' 2
here=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd)
PATH="$here/../../bin:$PATH"
command -v keystone >/dev/null || fail 'keystone was not found; run make first'
for name in remote.git work; do
  [ ! -e "$1/$name" ] || fail "$1/$name exists; choose another folder"
done

# Neither your git settings nor a repository or run that this was started from may reach the example.
unset "${!GIT_@}" "${!KEYSTONE_@}"
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1

chapter 'A project with a bug: its slugs keep punctuation, which breaks URLs'
mkdir -p -- "$1"
cd -- "$1"
git init --quiet --bare --initial-branch main remote.git
git -c init.defaultBranch=main clone --quiet remote.git work 2>/dev/null
cp "$here/agent.sh" "$here/plan.yaml" .
cd work
git config user.name 'Keystone example'
git config user.email keystone@example.invalid
cp "$here"/project/*.py .
git add .
git commit --quiet --message 'Make slugs from titles'
git push --quiet --set-upstream origin main
try_it=(python3 -B -c 'from slug import slugify; print(slugify("Why C/C++?"))')
show "${try_it[@]}"
show keystone init

chapter 'goal, budget, planner: say why, what it may cost, and in which steps'
show keystone goal create clean-urls 'Every title gives a URL that works.'
show keystone budget set clean-urls --cost 0.50 --calls 10
show keystone planner create bugfix ../plan.yaml --goal clean-urls
show keystone planner start bugfix-1 --plan bugfix
show keystone planner ready bugfix-1

chapter 'scout, mem: answer a question, and keep the decision'
show keystone scout ask safe-characters 'Which characters break our URLs?' --goal clean-urls
show keystone scout claim --as researcher
show keystone scout close safe-characters 'A / starts a new segment, and a ? starts the query.' --as researcher
show keystone mem add slug-rule 'A slug has only a-z, 0-9 and single hyphens.' --goal clean-urls
show keystone planner 'done' bugfix-1 research

chapter 'The plan holds the fix until a person signs it off'
show keystone vantage status
show keystone planner signoff bugfix-1 fix --note 'The rule is right.'

chapter 'ctx, dispatch: write down what the agent is told, and approve exactly that'
show keystone ctx pack slug-context --goal clean-urls \
  --file slug.py 'the code to change' --record notes/slug-rule 'the rule to follow'
show keystone dispatch create fix-slugs 'Make slugify follow the slug rule, and add a test.' \
  --goal clean-urls --plan-run bugfix-1 --step fix --context slug-context --branch fix-slugs
show_refused keystone run start run-1 --directive fix-slugs -- bash ../agent.sh
show keystone dispatch approve fix-slugs --basis "$(pending_basis)"

chapter 'run, hub, conversation, signal: the agent works, and leaves its records'
show keystone run start run-1 --directive fix-slugs -- bash ../agent.sh
show keystone budget list

chapter 'assurance: check the commit that was pushed'
show keystone assurance review review-1 --run run-1 --check 'python3 -m unittest'
show keystone assurance may-land fix-slugs

chapter 'identity, ledger: a person permits this one merge, and Ledger spends the permit on it'
show_refused keystone ledger merge fix-slugs
show keystone vantage status
show keystone identity grant fix-slugs --basis "$(pending_basis)"
show keystone ledger merge fix-slugs

chapter 'Asking again, as after a crash, finds the same merge'
show keystone ledger merge fix-slugs

chapter 'Close the work, and delete the branch'
show keystone dispatch close fix-slugs
show keystone goal close clean-urls
show git pull --quiet --ff-only
show git push --quiet origin --delete fix-slugs
show git branch --quiet --delete fix-slugs
show git --no-pager log --graph --oneline
show "${try_it[@]}"

chapter 'The audit needs only the records'
show keystone goal trace clean-urls
show keystone reconcile
show keystone verify

printf '\nDelivered. To look around, run keystone in %s\n' "$PWD"
