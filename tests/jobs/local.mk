# Jobs of many processes, and viewers that come and go.
