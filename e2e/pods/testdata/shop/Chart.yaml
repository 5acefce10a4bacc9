apiVersion: v2
name: shop
description: What public charts do that matters to Berth, each behind a value.
version: 1.0.0
