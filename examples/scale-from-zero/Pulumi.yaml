name: eksnodes-scale-from-zero
description: A Spot node group that the cluster autoscaler grows from zero
runtime:
  name: python
  options:
    virtualenv: venv
