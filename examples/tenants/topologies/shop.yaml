context: shop
projects:
  - name: checkout
    topics:
      - name: orders # shop.checkout.orders
        plan: events
      - name: carts # shop.checkout.carts.json
        dataType: json
        plan: table
