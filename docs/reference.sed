# Shows Doxygen the headers as a user sees them: without the inline namespace, and with the bases of public classes.
/^template <class T.*>$/{N;/enable_borrowed_range/s/[^\n]//g}
s/::inline INGOT_ABI//
s/^inline namespace INGOT_ABI \{$/extern "C++" {/
s/public detail::(Instance|ViewBase)/public base::\1/
/^\/\/ (The mutable half of a network|Views of dense)/,$s/^(namespace (ingot::)?)detail \{/\1base {/
