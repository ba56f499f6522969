services:
  api:
    build: .
    init: true
    restart: unless-stopped
    environment:
      FITSERVE_API_KEY: ${FITSERVE_API_KEY:-}
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - data:/data

volumes:
  data:
