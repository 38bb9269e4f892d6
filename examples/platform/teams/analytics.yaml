namespaces:
  analytics-prod:
    borrows:
      orders: { from: shop-prod, topic: shop.checkout.orders }
    access:
      grants:
        - { principals: [analytics-prod-loader], role: consumer, topics: [orders], groups: [loader] }
