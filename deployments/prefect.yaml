# Every deployment of newsvane. `newsvane up` registers them from this file. For a Prefect server of your own:
#
#   prefect work-pool create newsvane --type process
#   prefect deploy --all
#   prefect worker start --pool newsvane
#
# The build step reads the home (NEWSVANE_HOME, else ~/.newsvane), whose settings hold the schedules.
name: newsvane

build:
  - deployments.service.catalogue.prepare_deployment:
      id: home

pull: []

definitions:
  cpu: &cpu
    parameters:
      home: "{{ home.root }}"
      as_of: "{{ home.as_of }}"
    version: "{{ home.version }}"
    work_pool:
      name: newsvane
      work_queue_name: cpu
      job_variables:
        command: "{{ home.command }}"
        env: "{{ home.environment }}"
  # Long work takes turns on its own queue, and yields the processor to the morning's run.
  gpu: &gpu
    <<: *cpu
    work_pool:
      name: newsvane
      work_queue_name: gpu
      job_variables:
        command: "nice {{ home.command }}"
        env: "{{ home.environment }}"

deployments:
  - <<: *cpu
    name: daily
    entrypoint: flows.daily.daily
    schedules:
      - slug: cutoff
        rrule: "{{ home.daily.rule }}"
        active: "{{ home.daily.active }}"
        timezone: "{{ home.timezone }}"
  - <<: *cpu
    name: ingest
    entrypoint: flows.ingest.ingest
  - <<: *cpu
    name: validate
    entrypoint: flows.validate.validate
  - <<: *cpu
    name: scrape
    entrypoint: flows.scrape.scrape
    schedules:
      - slug: nightly
        cron: "{{ home.scrape.rule }}"
        active: "{{ home.scrape.active }}"
        timezone: "{{ home.timezone }}"
  - <<: *gpu
    name: features
    entrypoint: flows.features.features
  - <<: *gpu
    name: train-text
    entrypoint: flows.train_text.train_text
    schedules:
      - slug: weekly
        cron: "{{ home.train_text.rule }}"
        active: "{{ home.train_text.active }}"
        timezone: "{{ home.timezone }}"
  - <<: *gpu
    name: train-thanet
    entrypoint: flows.train_thanet.train_thanet
    schedules:
      - slug: weekly
        cron: "{{ home.train_thanet.rule }}"
        active: "{{ home.train_thanet.active }}"
        timezone: "{{ home.timezone }}"
  - <<: *gpu
    name: backtest
    entrypoint: flows.backtest.backtest
  - <<: *gpu
    name: reproduce
    entrypoint: flows.reproduce.reproduce

  - <<: *gpu
    name: repeat
    entrypoint: flows.repeat.repeat
