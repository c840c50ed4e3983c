namespace "default" {
  variables {
    path "leasehold/billing" {
      capabilities = ["read", "write"]
    }
  }
}
