context: shop
projects:
  - name: checkout
    topics:
      - { name: orders, plan: week }
      - { name: carts, plan: table }
