"""Do the readings agree with volumes measured another way?"""
