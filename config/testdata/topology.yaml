context: flour
projects:
  - name: bakery
    topics:
      - { name: rye, plan: wide }
