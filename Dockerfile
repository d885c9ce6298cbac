# `npm run test:image` builds and runs this.
# test/integration/project/packaging.test.ts runs these steps outside a container, so each RUN keeps to its WORKDIR.
FROM node:24-bookworm-slim AS build
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run build
# kustomize, helm, sops and go-jsonnet, at pinned versions, checked against their published checksums.
RUN node --import=tsx hack/build/copy-render-tools.ts bin

FROM node:24-bookworm-slim
WORKDIR /app
COPY --from=build /src/bin /usr/local/bin
COPY --from=build /src/package.json /src/LICENSE ./
COPY --from=build /src/config config
COPY --from=build /src/dist dist
# The image's `node` user. Kubernetes can check runAsNonRoot only on a number.
USER 1000:1000
EXPOSE 8080 8081
# glibc would give each thread its own heap, and each would keep what it has freed.
ENV MALLOC_ARENA_MAX=1
# V8's space for new objects would grow to 32 MB or more, and a running process cannot limit it.
ENTRYPOINT ["node", "--max-semi-space-size=2", "/app/dist/gittrack.js"]
CMD ["controller"]
