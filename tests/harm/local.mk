# Jobs that a careless tool would harm. They take no sanitizer.
