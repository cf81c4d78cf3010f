array "Deep" { type = "bool", rank = 8 }
