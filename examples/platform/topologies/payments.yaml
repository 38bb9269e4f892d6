context: payments
projects:
  - name: ledger
    topics:
      - { name: entries, plan: week }
      - { name: balances, plan: table }
