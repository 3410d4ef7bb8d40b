name: eksnodes-go
description: An EKS managed node group, in Go
runtime: go
