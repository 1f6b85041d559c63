"""The web console. Its pages are rendered on the server, from the same service functions as the API's replies."""
