version: 1
namespaces:
  mill:
    "grain.much_too_long_a_name": [naming.max_length, naming.mixed_separators]
