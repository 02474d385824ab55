#include "cli/templates.h"

namespace kslate::cli {

const std::string_view kStarterPolicy = R"(# A class says what its records hold, and who may read and write each field.
# The gateway reads this file again when it changes.
apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata:
  name: tasks
spec:
  description: One piece of work that several agents share.
  fields:
    plan:
      type: string
      description: What is to be done. A write names the version that it replaces.
    steps:
      mode: append
      type: string
      description: What has been done. Rest each entry on the plan that you read.
    work:
      mode: task
      lease: 5m
      description: Claim this before you start.
    status:
      type: string
      enum: [open, done]
  roles:
    agent:
      identities: ["apikey:agent/*"]
      read: ["*"]
      write: [plan, steps, status]
      claim: [work]
    operator:
      identities: ["apikey:operator"]
      read: ["*"]
      control: [work]
      delete: true
      stop: true
)";

const std::string_view kTasksPolicy =
    R"(# A task list for agents. They read the descriptions, so write them as instructions.
# The gateway reads this file again when it changes.
apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata:
  name: tasks
spec:
  description: >-
    The shared task list. To add a task, put the title of a new record, such as tasks/fix-login. To get work, call
    kslate_claim_next on the field work, and read the record. Append what you learn to notes. When you have finished,
    put the result and release work as done. Give each of those writes the `seen` of the read that you worked from.
  fields:
    title:
      type: string
      description: What is to be done, in one line.
    details:
      type: string
      description: What else the task needs. Changing it reopens a finished task.
    after:
      type: array
      description: The ids of the tasks that must be done first.
    rank:
      type: number
      description: Among the tasks that are ready, the lowest goes first.
    work:
      mode: task
      needs: after
      priority: rank
      lease: 1m
      max_attempts: 10
      reopen_on: [title, details]
      infer: false
      description: Hold this while you work on the task.
    notes:
      mode: append
      type: string
      infer: false
      description: Findings, decisions and questions. Any agent may add one.
    result:
      mode: soft
      type: string
      fence: work
      description: What was done, and where. Only the holder of work can write it.
  roles:
    agent:
      identities: ["apikey:agent"]
      read: ["*"]
      write: [title, details, after, rank, notes, result]
      claim: [work]
    operator:
      identities: ["apikey:operator"]
      read: ["*"]
      write: [title, details, after, rank, notes]
      control: [work]
      redact: true
      delete: true
      stop: true
)";

const std::string_view kLangGraphPolicy =
#include "langgraph.inc"
    ;

}  // namespace kslate::cli
