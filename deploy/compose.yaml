# A scheduler, workers and a client on one machine. See docs/how-to/deployment.md.
# Publish no port: whoever reaches the scheduler or a worker can run code on it.
name: fsdask

services:
  scheduler:
    image: fsdask:local
    command: dask scheduler --interface eth0 --port 8786 --dashboard-address 127.0.0.1:8787
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from urllib.request import urlopen; urlopen("http://127.0.0.1:8787/health")
      interval: 5s
      start_period: 60s
    networks: [cluster]
    restart: unless-stopped

  worker:
    image: fsdask:local
    command: >-
      dask worker tcp://scheduler:8786 --interface eth0 --nthreads 1
      --no-dashboard --dashboard-address 127.0.0.1:0
    deploy:
      replicas: 4
      resources:
        limits: { memory: 2G }  # Dask takes its own limit from this
    depends_on:
      scheduler: { condition: service_healthy }
    init: true
    networks: [cluster]
    restart: unless-stopped

  client:
    image: fsdask:local
    command: >-
      fsdask run /study/${STUDY_FILE:-demo.toml} --archive /archives/${ARCHIVE_NAME:-demo}
      --scheduler tcp://scheduler:8786
    depends_on: [worker]
    networks: [cluster, default]  # the second, to download built-in datasets
    profiles: [client]  # started by `run`, not by `up`
    stop_grace_period: 1m  # time to store finished work
    volumes:
      - ${STUDY_FOLDER:-../experiments}:/study:ro
      - archives:/archives

networks:
  cluster: { internal: true }

volumes:
  archives: {}
