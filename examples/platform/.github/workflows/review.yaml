# Needs no secret and no cluster. The runner must have topicwarden on its PATH, in the version that you serve with.
name: review
on: pull_request
permissions: { contents: read }
jobs:
  review:
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
        with: { path: new }
      - uses: actions/checkout@v4
        with: { path: old, ref: "${{ github.event.pull_request.base.sha }}" }
      - run: topicwarden check --config new/topicwarden.yaml --without-secrets
      - run: topicwarden test --config new/topicwarden.yaml --without-secrets new/tests/*.yaml
      - run: topicwarden diff old/topicwarden.yaml new/topicwarden.yaml --without-secrets --output markdown >> "$GITHUB_STEP_SUMMARY"
