apiVersion: 1
providers:
  - name: topicwarden
    type: file
    options:
      path: /etc/dashboards
