"""What Python programs call, and the forms of kernels, data and messages that suit them."""
