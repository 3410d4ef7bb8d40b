extends: default
rules:
  document-start: disable
  line-length: {max: 120}
  # `on` is a key in GitHub's workflows.
  truthy: {check-keys: false}
