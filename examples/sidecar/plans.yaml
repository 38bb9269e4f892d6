plans:
  standard:
    config:
      retention.ms: "259200000"
      max.message.bytes: "1048576"
  archive:
    config:
      retention.ms: "31536000000"
