services:
  likewise:
    build: .
    command: ["serve", "--demo"]
    ports:
      - "127.0.0.1:8000:8000"
    environment:
      # Calls from this machine reach the container from a bridge address, so those need no key.
      # Before you publish the port more widely, set LIKEWISE_API_KEY: then every call needs it.
      LIKEWISE_TRUSTED_NETWORKS: "10.0.0.0/8,172.16.0.0/12,192.168.0.0/16"
      LIKEWISE_API_KEY: "${LIKEWISE_API_KEY:-}"
      LIKEWISE_CORS_ORIGINS: "${LIKEWISE_CORS_ORIGINS:-}"
    volumes:
      - data:/data
    stop_grace_period: 30s
    restart: unless-stopped

volumes:
  data:
