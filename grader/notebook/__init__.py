"""What a student's files hold: the program to grade, and the written answers."""
