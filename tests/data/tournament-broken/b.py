import nowhere

place = nowhere.place
