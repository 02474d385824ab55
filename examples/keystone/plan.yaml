steps:
  research:
    description: Find out what is wrong, and decide what is right
  fix:
    description: Change the code, with a test
    needs: [research]
    signoff: true
