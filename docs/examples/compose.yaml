# Hindsight with the guard. Put this in the deployment, and first run: tagctl guard bundle guard
services:
  hindsight:
    image: ghcr.io/vectorize-io/hindsight:latest
    ports:
      - "127.0.0.1:8888:8888"
    environment:
      HINDSIGHT_API_LLM_API_KEY: ${LLM_API_KEY:?Set it to your model's key}
      PYTHONPATH: /opt/tagctl-guard
      HINDSIGHT_API_OPERATION_VALIDATOR_EXTENSION: tagctl.guard:Guard
      HINDSIGHT_API_OPERATION_VALIDATOR_DEPLOYMENT: /srv/memory-tags
    volumes:
      - data:/home/hindsight/.pg0
      - ./guard:/opt/tagctl-guard:ro
      # The folder, not its files: a mounted file does not follow an editor's or git's replacement.
      - ./taxonomy:/srv/memory-tags/taxonomy:ro

volumes:
  data:
