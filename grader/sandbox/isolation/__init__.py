"""What the operating system offers to confine a process. `tiers` puts each kind behind one interface."""
