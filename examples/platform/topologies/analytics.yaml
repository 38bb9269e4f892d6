context: analytics
projects:
  - name: reports
    topics:
      - { name: visits, plan: week }
      - { name: totals, plan: table }
