name: eksnodes-java
description: An EKS managed node group, in Java
runtime: java
