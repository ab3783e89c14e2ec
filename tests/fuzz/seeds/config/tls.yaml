tls_server_config:
  cert: |
    -----BEGIN CERTIFICATE-----
    AAAA
    -----END CERTIFICATE-----
  key: "-----BEGIN A----- -----END A-----"
  client_ca: "-----BEGIN A----- -----END A-----"
  client_auth_type: RequireAndVerifyClientCert
  client_allowed_sans: [a]
  min_version: TLS12
  curve_preferences: [X25519]
  cipher_suites: [TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256]
