AT = 8
