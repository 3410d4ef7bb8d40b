name: eksnodes-python
description: An EKS managed node group, in Python
runtime:
  name: python
  options:
    virtualenv: venv
