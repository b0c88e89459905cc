# On an NVIDIA host:  ICFUSION_API_KEY=... docker compose up
# Without a GPU:      ICFUSION_API_KEY=... docker compose up cpu
name: icfusion

x-server: &server
  ports: ["8000:8000"]
  # It writes the history and edits into ./site, so it runs as that folder's owner.
  user: ${SITE_OWNER:-1000:1000}
  environment:
    ICFUSION_API_KEY: ${ICFUSION_API_KEY:?set it to a long random text, which clients will send}
    # Passed on if set. Their files go in ./site, as in ICFUSION_CAMERAS=/site/cameras.toml.
    ICFUSION_ALLOW_SOURCE_EDITS:
    ICFUSION_CAMERAS:
    ICFUSION_MODEL:
    ICFUSION_TLS_CERT:
    ICFUSION_TLS_KEY:
  volumes:
    - engine-cache:/var/cache/icfusion
    - ./site:/site
  restart: unless-stopped
  stop_grace_period: 20s
  read_only: true
  tmpfs: [/tmp, /home/icfusion]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}

services:
  gpu:
    <<: *server
    image: icfusion:gpu
    pull_policy: build
    build: {context: .., dockerfile: docker/Dockerfile, target: gpu}
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

  cpu:
    <<: *server
    profiles: [cpu]
    image: icfusion:cpu
    pull_policy: build
    build: {context: .., dockerfile: docker/Dockerfile, target: cpu}

volumes:
  engine-cache:
