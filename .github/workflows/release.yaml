# A tag such as v0.1.0 publishes the image as ghcr.io/OWNER/REPOSITORY and the chart as
# oci://ghcr.io/OWNER/charts/fleetwright, and attaches the binary, which is also kubectl's plugin.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  names:
    runs-on: ubuntu-24.04
    outputs:
      version: ${{ steps.names.outputs.version }}
      image: ${{ steps.names.outputs.image }}
      charts: ${{ steps.names.outputs.charts }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - id: names
        name: Check the tag against Cargo.toml
        run: |
          version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)
          if [[ $GITHUB_REF_NAME != "v$version" ]]; then
            echo "error: the tag is $GITHUB_REF_NAME, but Cargo.toml has version $version" >&2
            exit 1
          fi
          {
            echo "version=$version"
            echo "image=ghcr.io/${GITHUB_REPOSITORY,,}"
            echo "charts=oci://ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/charts"
          } >>"$GITHUB_OUTPUT"

  # On native runners: under emulation the build takes hours.
  image:
    needs: [ci, names]
    strategy:
      matrix:
        include:
          - { arch: amd64, runner: ubuntu-24.04 }
          - { arch: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    permissions:
      contents: read
      packages: write
    env:
      VERSION: ${{ needs.names.outputs.version }}
      TAG: ${{ needs.names.outputs.image }}:${{ needs.names.outputs.version }}-${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build
        run: |
          docker build --tag "$TAG" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --label "org.opencontainers.image.revision=$GITHUB_SHA" \
            --label "org.opencontainers.image.version=$VERSION" .
          docker run --rm --read-only --network none "$TAG" --version
      - name: Pack the image's binary, also as kubectl's plugin
        env:
          ARCH: ${{ matrix.arch }}
        run: |
          mkdir archive dist
          docker cp "$(docker create "$TAG"):/usr/local/bin/fleetwright" archive/
          ln -s fleetwright archive/kubectl-fleetwright
          cp LICENSE archive/
          archive/kubectl-fleetwright --help | grep -F "Usage: kubectl fleetwright"
          tar -czf "dist/fleetwright-$VERSION-linux-$ARCH.tar.gz" --owner=0 --group=0 \
            -C archive fleetwright kubectl-fleetwright LICENSE
      - uses: actions/upload-artifact@v4
        with:
          name: binary-${{ matrix.arch }}
          path: dist/*.tar.gz
          if-no-files-found: error
      - name: Push
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker push "$TAG"

  publish:
    needs: [names, image]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
      packages: write
    env:
      VERSION: ${{ needs.names.outputs.version }}
      IMAGE: ${{ needs.names.outputs.image }}
      CHARTS: ${{ needs.names.outputs.charts }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          pattern: binary-*
          path: dist
          merge-multiple: true
      - name: Install Helm
        run: scripts/tools >>"$GITHUB_PATH"
      - name: Package the chart with the published image, and the CRDs
        run: |
          sed -i "s|^  repository: fleetwright$|  repository: $IMAGE|" charts/fleetwright/values.yaml
          helm package charts/fleetwright --version "$VERSION" --app-version "$VERSION" --destination dist
          helm template fleetwright "dist/fleetwright-$VERSION.tgz" | grep -F "image: \"$IMAGE:$VERSION\""
          tar -czf "dist/fleetwright-crds-$VERSION.tar.gz" crds
          (cd dist && sha256sum -- fleetwright-* >SHA256SUMS)
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx imagetools create --tag "$IMAGE:$VERSION" "$IMAGE:$VERSION"-{amd64,arm64}
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          helm push "dist/fleetwright-$VERSION.tgz" "$CHARTS"
          prerelease=false
          if [[ $VERSION == *-* ]]; then prerelease=true; fi
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes --prerelease="$prerelease" dist/*
