namespaces:
  kiln-qa: { quotas: { topics: 12 } }
