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
