# Set the paths and the schedules below, then:
#   prefect work-pool create cautious --type process
#   prefect --no-prompt deploy --all --prefect-file deploy/prefect.yaml
#   python -m cautious.flows.recovery cautious
#   prefect worker start --pool cautious
# A command's options are its deployment's parameters; --wait-for is wait_for_file.
name: cautious

# The code is the installed package, so there is nothing to fetch.
pull: []

deployments:
  - name: train
    entrypoint: cautious.flows.train:train
    work_pool: &pool
      name: cautious
      job_variables:
        env:
          # Each wait is twice the last, so a run outlasts an hour without the server.
          PREFECT_CLIENT_MAX_RETRIES: "11"
          DO_NOT_TRACK: "1"
    parameters:
      data: /data/labelled
      label: label
      model: /data/model
      # Null takes DASK_SCHEDULER_ADDRESS from the Prefect worker, or else starts a local cluster.
      scheduler: null

  - name: nightly
    entrypoint: cautious.flows.score:score
    work_pool: *pool
    schedules:
      - slug: nightly
        cron: "0 2 * * *"
        timezone: UTC
    concurrency_limit:
      limit: 1
      collision_strategy: ENQUEUE
    parameters:
      data: /data/incoming/{day}
      model: /data/model
      out: /data/results/{day}
      # The file that the job upstream writes last. If it writes none, put null: a scheduled run
      # then waits until the input has stopped changing. For a query, put null too.
      wait_for_file: _SUCCESS
      scheduler: null
      # Null is the run's planned date, in the schedule's zone.
      day: null

  - name: late-labels
    entrypoint: cautious.flows.report:report
    work_pool: *pool

  - name: weekly
    entrypoint: cautious.flows.retrain:retrain
    work_pool: *pool
    schedules:
      - slug: weekly
        cron: "0 12 * * 0"
        timezone: UTC
    concurrency_limit:
      limit: 1
      collision_strategy: ENQUEUE
    parameters:
      # Files or folders named by their day, as /data/labelled/2026-12-01.parquet.
      data: /data/labelled
      # Every other option of `train` comes from the current version.
      label: label
      model: /data/model
      # The newest days are held out, to compare the candidate with the current model.
      compare_days: 7
      scheduler: null
