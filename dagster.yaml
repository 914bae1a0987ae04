# For `dagster dev` in the checkout: the history is the one that `corpus-assets build` writes.
storage:
  sqlite:
    base_dir: data/.dagster

local_artifact_storage:
  module: dagster._core.storage.root
  class: LocalArtifactStorage
  config:
    base_dir: data/.dagster

telemetry:
  enabled: false

nux:
  enabled: false

# Progress goes to the run's event log. Captured output would cost two processes a step.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

# Runs take turns at the data folder's lock, so a backfill keeps only the next one waiting.
# There is no limit on all runs, because a killed run would keep its place in it.
run_coordinator:
  module: corpus_assets.assets.queue
  class: PromptQueue
  config:
    dequeue_interval_seconds: 1
    max_concurrent_runs: -1
    tag_concurrency_limits:
      - key: dagster/backfill
        value:
          applyLimitPerUniqueValue: true
        limit: 2
