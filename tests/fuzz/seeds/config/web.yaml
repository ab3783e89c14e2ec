basic_auth_users:
  a: $2y$04$aaaaaaaaaaaaaaaaaaaaa.bbbbbbbbbbbbbbbbbbbbbbbbbbbbbb.
http_server_config:
  http2: false
  headers:
    X-Frame-Options: deny
    Content-Security-Policy: a
