#include "agents/project/policy.h"

namespace kslate::agents {

const std::string_view kProjectPolicy =
    R"(# The classes for the coding agents of one repository. A person is apikey:team/NAME, and their agents are
# apikey:team/NAME/AGENT. You may change the leases and max_attempts; the gateway reads this file again.
apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata:
  name: tasks
spec:
  description: The shared task list.
  fields:
    title:
      type: string
      description: What is to be done, in one line.
    details:
      type: string
      description: What else the task needs.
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
      requires: [title]
      lease: 10m
      max_attempts: 3
      reopen_on: [title, details]
      infer: false
      description: Hold this while you work on the task.
    notes:
      mode: append
      type: string
      infer: false
      description: Findings, decisions and questions.
    result:
      mode: soft
      type: string
      description: What was done, and where.
  roles:
    agent:
      identities: ["apikey:team/*", "apikey:team/*/*"]
      read: ["*"]
      write: [title, details, after, rank, notes, result]
      claim: [work]
    person:
      identities: ["apikey:team/*"]
      control: [work]
      redact: true
      delete: true
      stop: true
---
apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata:
  name: files
spec:
  description: One file of one work tree. Its contents are never stored.
  fields:
    hold:
      mode: task
      lease: 10m
      description: The reservation.
    about:
      mode: soft
      type: object
      description: The path, the work tree, and the task for which it was reserved.
    content:
      mode: soft
      description: The digest of what an agent left in the file, or null if it removed the file.
    refusals:
      mode: append
      type: string
      description: The edits that were refused because the file had changed.
  roles:
    agent:
      identities: ["apikey:team/*", "apikey:team/*/*"]
      read: ["*"]
      write: ["*"]
      claim: ["*"]
    person:
      identities: ["apikey:team/*"]
      control: ["*"]
      redact: true
      delete: true
      stop: true
---
apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata:
  name: agents
spec:
  description: One session of a coding agent, or one of its subagents.
  fields:
    presence:
      mode: task
      lease: 10m
      description: Held while the agent is active.
    about:
      mode: soft
      type: object
      description: Its work tree.
    inbox:
      mode: append
      type: string
      description: Messages for it.
  roles:
    agent:
      identities: ["apikey:team/*", "apikey:team/*/*"]
      read: ["*"]
      write: ["*"]
      claim: ["*"]
    person:
      identities: ["apikey:team/*"]
      control: ["*"]
      redact: true
      delete: true
      stop: true
  ttl: { after: 30d, from: last_write, onExpire: archive }
)";

}  // namespace kslate::agents
