namespaces:
  "shop-{environment}":
    access:
      grants:
        - { principals: ["shop-{environment}-checkout"], role: producer, topics: [shop.checkout.orders] }
  shop-prod:
    shares:
      shop.checkout.orders: { with: [analytics-prod] }
